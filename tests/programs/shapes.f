c     Fixed form, with labels. Each loop has "LOOP NAME DEPTH".
      subroutine old(a, b)
      double precision a(200, 200), b(200, 200)
c     do 5 i = 1, 200
      do 10 j = 1, 200 ! LOOP columns 1
      do 10 i = 1, 200 ! LOOP rows 2
        a(i, j) = a(i, j) +
     &     2 * b(i, j)
   10 continue
      end
