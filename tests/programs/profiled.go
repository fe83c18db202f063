// Writes its own profiles of CPU time and of the heap.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

func step(x float64) float64 {
	return x*1.0000001 + 1/(x+2)
}

//go:noinline
func compute(context.Context) {
	x := 1.0
	for i := 0; i < 20000000; i++ {
		x = step(x)
	}
	kept = append(kept, make([]byte, 4<<20+int(x)%2))
}

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	pprof.StartCPUProfile(create("cpu.pprof"))
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		pprof.Do(context.Background(), pprof.Labels("phase", "solve"), compute)
	}
	pprof.StopCPUProfile()
	runtime.GC()
	pprof.WriteHeapProfile(create("heap.pprof"))
}
