"""Every figure and number of Engel et al. (1992) and Garliauskas (2005), and the report that shows them."""
