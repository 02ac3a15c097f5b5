"""One image definition for each parser. An image holds a runtime and none of the parser's code."""
