"""Finance's decisions on drafts, and who may make them."""
