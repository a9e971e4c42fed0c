/** Two methods that take 1 and 3 parts of the time. */
public final class Hot {
    private Hot() {}

    static long light(long sum) {
        for (int i = 0; i < 200_000; i++) {
            sum = (sum * 31 + i) % 1_000_003;
        }
        return sum;
    }

    static long heavy(long sum) {
        for (int i = 0; i < 600_000; i++) {
            sum = (sum * 31 + i) % 1_000_003;
        }
        return sum;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int round = 0; round < 300; round++) {
            sum = heavy(light(sum));
        }
        System.exit(sum < 0 ? 1 : 0);
    }
}
