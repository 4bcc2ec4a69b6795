"""The features and models of Gupta et al. 2012, which `trendtop evaluate trends` scores."""
