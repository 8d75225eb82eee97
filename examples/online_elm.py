"""Follow a curve that turns upside down halfway through a stream, with and without forgetting."""

import numpy as np

from hybrid import ELMRegressor

random = np.random.default_rng(0)
X = random.uniform(-3, 3, (4000, 1))
y = np.sin(X[:, 0]) + random.normal(0, 0.1, len(X))
y[2000:] *= -1

for forgetting in (1.0, 0.995):
    model = ELMRegressor(n_hidden=20, activation="tanh", forgetting=forgetting, random_state=0)
    model.fit(X[:100], y[:100])
    errors = []
    for row in range(100, len(X)):
        inputs, outcome = X[row : row + 1], y[row : row + 1]
        errors.append(model.predict(inputs) - outcome)  # predict first, then learn
        model.partial_fit(inputs, outcome)
    print(f"forgetting={forgetting}: the last 1,000 errors spread by {np.std(errors[-1000:]):.2f}")
