"""Train a learner in the Gymnasium environment on early years, and judge it on later ones."""

from hybrid import MarketEnv, QLearning, demo_prices


def run_episode(env: MarketEnv, agent: QLearning, *, learning: bool) -> None:
    market, holding = env.columns.index("market_state"), env.columns.index("holding")

    def state_of(observation) -> int:
        return int(2 * observation[0, market] + observation[0, holding])

    state, done = state_of(env.reset()[0]), False
    while not done:
        action = agent.choose(state, explore=learning)
        observation, reward, ruined, ended, _ = env.step([action])
        next_state, done = state_of(observation), ruined or ended
        if learning:
            agent.learn(state, action, reward, next_state, terminal=ruined)
        state = next_state


sp500 = demo_prices()[0]
early, late = MarketEnv(sp500, end="2012-12-31"), MarketEnv(sp500, start="2013-01-02")
agent = QLearning(2 * early.settings.bins * early.settings.agreement_bins, 2, learning_rate=0.01)
for _ in range(2):
    run_episode(early, agent, learning=True)
run_episode(late, agent, learning=False)
print(late.result())
