"""`classify`: a portfolio of models, cross-validated, combined and refitted on all labels."""
