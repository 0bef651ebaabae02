# The paper's framework: about a dozen regions an image, and all pairs of them.
segmenter: kmcc
features: mpeg7
classifier: svm
relations: fuzzy
refiner: ga
painter: flat
majority: 0.66  # a region's true class must cover more than this share of it (section VI-A)
measure: region_accuracy

# What `study` compares, and the refiner that it uses as the control without context.
study:
  features: [mpeg7, sift]
  classifier: [svm, rf, logitboost]
  refiner: all
  control: none
