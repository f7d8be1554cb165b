// Package memo keeps the results of a function in a map.
package memo

// Get returns the value under key, and computes it the first time.
func Get[K comparable, V any](cache map[K]V, key K, compute func() V) V {
	value, known := cache[key]
	if !known {
		value = compute()
		cache[key] = value
	}
	return value
}

// Try is Get for a function that can fail. A failure is not kept.
func Try[K comparable, V any](cache map[K]V, key K, compute func() (V, error)) (value V, err error) {
	value, known := cache[key]
	if !known {
		if value, err = compute(); err == nil {
			cache[key] = value
		}
	}
	return value, err
}

// Func returns a function that keeps its results as Try does.
func Func[K comparable, V any](compute func(K) (V, error)) func(K) (V, error) {
	cache := map[K]V{}
	return func(key K) (V, error) { return Try(cache, key, func() (V, error) { return compute(key) }) }
}
