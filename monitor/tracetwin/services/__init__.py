"""What joins the store and the config to the logic below them."""
