"""One module for each part of the dashboard. Its handlers are declared with `@page`."""
