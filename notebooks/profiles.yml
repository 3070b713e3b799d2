# A value applies to every notebook that has the parameter.

# Tests: tiny settings and a tiny untrained model, so that every cell runs. Its numbers mean nothing.
smoke:
  runs: 2
  effort: 0.05
  known_people: 280
  known_bottlenecks: [4, 8]
  bottlenecks: [5, 8]
  middle_ratios: [2.0]
  kl_weights: [1.0, 2.5]
  hexaco_people: 500
  hexaco_latent: 6
  hexaco_bottlenecks: [6, 8]
  sample_sizes: [250]
  model: tiny
  paper_steps: 80
  paper_rate: 0.01
  keyed_steps: 40
  keyed_rate: 0.01
  n_samples: 12
  n_rated: 8
  recipe: paper
  omega_bootstraps: 50
  max_predicted: 12
  pilot_size: 150
  writer: tiny
  n_written: 12

# A first look or a class: the defaults in each notebook's `parameters` cell.
quick: {}

# The papers' settings, on the real BIG5, HEXACO and IPIP data. Add
# `-p model openai-community/gpt2-medium` for the paper's 355M model, if you have a GPU or hours.
paper:
  bottlenecks: [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16]
  middle_ratios: [0.25, 0.5, 1.0, 2.0, 4.0, 8.0]
  kl_weights: [0.25, 0.5, 1.0, 1.5, 2.5, 4.0]
  known_bottlenecks: [2, 3, 4, 5, 6, 8, 12]
  hexaco_people: 4000
  hexaco_bottlenecks: [6, 7, 8, 9, 10, 12, 14, 16, 20, 24]
  sample_sizes: [250, 500, 1000, 2099, 5000, 10000]
  paper_steps: 400
  constructs: []
  n_samples: 136
  n_rated: 28
  known_people: 10000
