package store

import "testing"

const size = 1 << 30

func BenchmarkStore(b *testing.B) {
	buf := (*[size]byte)(make([]byte, size))
	touch(buf)
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		buf[uint(2097169*i)%size] = 42
	}
}

//go:noinline
func touch(buf *[size]byte) {
	for i := 0; i < size; i += 4096 {
		buf[i] = 1
	}
}
