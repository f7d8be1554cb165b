package vm

// DamageReader knows the crashes that come from a damaged heap.
type DamageReader interface {
	// FindDamage sets a crash's InCollector and Damage. It may scan the heap, but only for a crash that looks like one of these.
	FindDamage(stacks []Stack, crash *Crash)
}

func (none) FindDamage([]Stack, *Crash) {}
