"""Every figure and number of the two papers, and the report that shows them."""
