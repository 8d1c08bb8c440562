"""The frozen records that the steps hand to each other. They hold raw values, so none leaves `calls`."""
