"""The types that flow between components, and the files they are read from."""
