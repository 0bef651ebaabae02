"""Files in and out: photos, masks, tables, exports and the model file."""
