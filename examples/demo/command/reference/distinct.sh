sort -fu | wc -l
