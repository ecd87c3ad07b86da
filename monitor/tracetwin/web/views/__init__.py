"""What the pages and the API show. Each function answers both, in the same structs."""
