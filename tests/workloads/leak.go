// Leaks beside a steady cache, and writes a heap dump after each round.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
)

var leaked, cached [][]byte

//go:noinline
func leak() {
	for i := 0; i < 1000; i++ {
		leaked = append(leaked, make([]byte, 16384))
	}
}

//go:noinline
func refill() {
	for i := range cached {
		cached[i] = make([]byte, 16384)
	}
}

func main() {
	cached = make([][]byte, 8000)
	for round := 0; round < 8; round++ {
		leak()
		refill()
		runtime.GC()
		file, err := os.Create(fmt.Sprintf("go%d.prof", round))
		if err != nil || pprof.WriteHeapProfile(file) != nil {
			os.Exit(1)
		}
	}
}
