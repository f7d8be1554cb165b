using System;

namespace Stock {
    public static class Repository {
        public static Action Connect;

        public static void Load() {
            Connect(); // @load
        }
    }
}
