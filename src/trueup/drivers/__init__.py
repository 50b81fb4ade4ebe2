"""The resource types that ship with Trueup, and the catalog that finds them."""
