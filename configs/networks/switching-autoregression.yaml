# A series that switches between two regimes, each a first-order autoregression.
variables:
  Regime:
    states: [calm, volatile]
    first: [0.5, 0.5]
    given: prev(Regime)
    table:
      calm:     [0.97, 0.03]
      volatile: [0.10, 0.90]

observations:
  Y:
    given: Regime
    emission:
      family: linear_gaussian
      lags: 1
      intercepts:   {calm: 0.2, volatile: -0.5}
      coefficients: {calm: 0.8, volatile: 0.3}
      covariances:  {calm: 0.1, volatile: 2.0}
