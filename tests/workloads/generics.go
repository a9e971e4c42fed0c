// Instances of generic functions that take 1 and 3 parts of the time. With an argument, it also
// writes Go's own CPU profile there.
package main

import (
	"os"
	"runtime/pprof"
)

var sink uint64

//go:noinline
func spin(rounds int) {
	x := sink
	for i := 0; i < rounds; i++ {
		x = x*6364136223846793005 + 1
	}
	sink = x
}

//go:noinline
func alloc[T int | uint64](rounds T) {
	spin(int(rounds))
}

func inlined[T int | uint64](rounds T) {
	spin(int(rounds))
}

func nested[T int | uint64](work func()) {
	work()
}

//go:noinline
func bothInlined() {
	inlined[int](unit)
	inlined[uint64](3 * unit)
	nested[uint64](func() { nested[int](func() { spin(unit) }) })
}

//go:noinline
func recurse(depth int) {
	if depth == 0 {
		spin(unit)
	} else {
		recurse(depth - 1)
	}
}

const unit = 2000000

func main() {
	if len(os.Args) > 1 {
		file, err := os.Create(os.Args[1])
		if err != nil || pprof.StartCPUProfile(file) != nil {
			os.Exit(1)
		}
		defer pprof.StopCPUProfile()
	}
	for i := 0; i < 50; i++ {
		alloc[int](unit)
		alloc[uint64](3 * unit)
		bothInlined()
		recurse(5)
	}
}
