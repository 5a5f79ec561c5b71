"""Selection rates and impact ratios by category, as New York City's Local Law 144 defines them."""
