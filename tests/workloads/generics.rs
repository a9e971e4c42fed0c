//! Functions that differ only in their generic arguments.
use std::mem::size_of;

extern "C" {
    fn malloc(size: usize) -> *mut u8;
}

#[inline(never)]
fn alloc<T>(count: usize) {
    black_box(unsafe { malloc(count * size_of::<T>()) });
}

#[inline(always)]
fn inlined<T>(count: usize) {
    black_box(unsafe { malloc(count * size_of::<T>()) });
}

#[inline(always)]
fn nested<T>(count: usize) {
    black_box(unsafe { malloc(count * size_of::<T>()) });
    if size_of::<T>() == 8 {
        nested::<i32>(count);
    }
}

#[inline(never)]
fn both_inlined() {
    inlined::<i32>(1003);
    inlined::<u64>(1003);
    nested::<u64>(1005);
}

#[inline(never)]
fn recurse<T>(depth: usize) {
    if depth == 0 {
        black_box(unsafe { malloc(1007 * size_of::<T>()) });
    } else {
        recurse::<T>(depth - 1);
    }
    black_box(depth);
}

fn main() {
    alloc::<i32>(1001);
    alloc::<u64>(1001);
    both_inlined();
    recurse::<i32>(black_box(5));
}

// Debian 12's Rust has no std::hint::black_box.
#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}
