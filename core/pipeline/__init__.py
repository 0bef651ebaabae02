"""Components put together: splits, cached stages, fitting, prediction and the model file."""
