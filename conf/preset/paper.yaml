# The paper's framework: about a dozen regions an image, and all pairs of them.
segmenter: kmcc
features: mpeg7
classifier: svm
relations: fuzzy
refiner: ga
