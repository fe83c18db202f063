// Fixed work under main and in a goroutine, with some garbage. Prints the CPU time of each.
package main

import (
	"fmt"
	"runtime"
	"syscall"
)

var garbage []byte

func threadSeconds() float64 {
	const ofThread = 1
	var usage syscall.Rusage
	if err := syscall.Getrusage(ofThread, &usage); err != nil {
		panic(err)
	}
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

//go:noinline
func descend(depth, steps int) float64 {
	if depth > 0 {
		return descend(depth-1, steps) + 1
	}
	x := 1.0
	for i := 0; i < steps; i++ {
		x = x*1.0000001 + 1e-9
	}
	garbage = make([]byte, 1<<20)
	return x
}

func timed(name string, steps int) {
	runtime.LockOSThread()
	start := threadSeconds()
	for round := 0; round < 10; round++ {
		descend(50, steps/10)
	}
	fmt.Println("truth", name, threadSeconds()-start)
}

func helper(done chan bool) {
	timed("main.helper", 100000000)
	done <- true
}

func main() {
	done := make(chan bool)
	go helper(done)
	timed("main.main", 200000000)
	<-done
}
