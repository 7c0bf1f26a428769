# `awk -f drop_reserved.awk BASELINE DUMP` prints a dump of abidw's without the members that lie in
# what were a struct's reserved words in the baseline. A struct may grow into those, so they are not
# compared. Its size and its other members still are.
BEGIN { FS = "'" }
FNR == 1 { in_baseline = NR == 1 }

/<class-decl / { struct = $2 }
/<data-member / { offset = $4 + 0 }

in_baseline && /<var-decl name='reserved'/ { reserved_from[struct] = offset }
in_baseline { next }

/<data-member / { dropping = (struct in reserved_from) && offset >= reserved_from[struct] }
!dropping { print }
/<\/data-member>/ { dropping = 0 }
