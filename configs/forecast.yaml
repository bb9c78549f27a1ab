# Weekly sales of twelve shops, 13 weeks ahead. Backtests hold the forecast against "the same week last year".
data:
  path: builtin:shops        # generated, with a yearly season and two holiday weeks
  target: sales
split:
  time: week
forecast:
  horizon: 13
  series: [shop]
model:
  trees: only
  min_prediction: 0
