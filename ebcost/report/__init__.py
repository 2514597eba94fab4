"""Plain data in; charts, a page and a markdown summary out. Matplotlib is imported only when a chart is drawn."""
