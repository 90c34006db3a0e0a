a: &x {b: [1, 2.5, "3", null, yes, 0x1F, 1e3], c: !!str 7}
d: {<<: *x, "": ~}
e: |
  text
   more
---
- "\u00e9\t"
