# The config groups. A null component is the preset's. Every other key belongs to a task, and has
# its default in that task's class under core/cli/tasks.
defaults:
  - _self_
  - preset: paper
  - dataset: demo
  - segmenter: null
  - features: null
  - classifier: null
  - relations: null
  - refiner: null
  - painter: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  output_subdir: null
  job:
    name: regionwise
    chdir: false
