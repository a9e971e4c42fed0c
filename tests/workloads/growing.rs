#[inline(never)]
fn grow_vector(numbers: &mut Vec<u64>) {
    for number in 0..100_000 {
        numbers.push(number);
    }
}

fn main() {
    let mut numbers: Vec<u64> = Vec::new();
    grow_vector(&mut numbers);
    println!("{}", numbers.len());
}
