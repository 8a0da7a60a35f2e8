sort -u | wc -l
