import core.testing

test_potts = core.testing.conformance("refiner", "potts")
