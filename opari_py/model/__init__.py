"""The words that instrumenting and reporting share. They import nothing from either half."""
