"""The one way from "these configs on these rows" to trained networks."""
