"""What the defaults earn, on made-up markets and on real prices."""
