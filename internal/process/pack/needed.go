package pack

import (
	"errors"
	"slices"

	"corewalk/internal/process"
)

// maxTrials bounds the search for what the answers need. It is enough for some twenty values among thousands.
const maxTrials = 400

var errTooManyTrials = errors.New("too many trials")

// AddNeeded adds the withheld values without which an answer would change, such as a field whose
// reader did not declare it as metadata. It finds them by trial: countChanged asks the questions of
// a process, and returns how many answers differ from the target's. If too many are needed, it adds none.
// The pack as it stands has withNone such answers.
func (c *Contents) AddNeeded(withNone int, countChanged func(*process.Process) (int, error)) error {
	f, trials := c.filter(), 0
	changedWith := func(values []*withheldValue) (int, error) {
		if trials++; trials > maxTrials {
			return 0, errTooManyTrials
		}
		f.needed = values
		defer func() { f.needed = nil }()
		p, err := c.Open()
		if err != nil {
			return 0, err
		}
		return countChanged(p)
	}
	withAll, err := changedWith(f.withheld)
	if withAll >= withNone || err != nil {
		return err
	}
	needed, err := minimalSubset(nil, f.withheld, func(values []*withheldValue) (bool, error) {
		changed, err := changedWith(values)
		return changed <= withAll, err
	})
	// A reader can fail for lack of a word that it has no use for. That is no reason to reveal it.
	var used []*withheldValue
	for i := 0; i < len(needed) && err == nil; i++ {
		changed := withNone
		if needed[i].isData {
			f.altered = needed[i]
			changed, err = changedWith(needed)
			f.altered = nil
		}
		if changed > withAll {
			used = append(used, needed[i])
		}
	}
	if errors.Is(err, errTooManyTrials) {
		return nil
	}
	f.needed = used
	return err
}

// minimalSubset returns those of the candidates that must be added to given for it to suffice. Given alone
// must not suffice, and with all of them it must. This is the divide and conquer of delta debugging.
func minimalSubset[T any](given, candidates []T, suffices func([]T) (bool, error)) ([]T, error) {
	if len(candidates) <= 1 {
		return candidates, nil
	}
	neededOf := func(half, others []T) ([]T, error) {
		with := slices.Concat(given, others)
		if len(others) > 0 {
			if enough, err := suffices(with); enough || err != nil {
				return nil, err
			}
		}
		return minimalSubset(with, half, suffices)
	}
	first, second := candidates[:len(candidates)/2], candidates[len(candidates)/2:]
	ofSecond, err := neededOf(second, first)
	if err != nil {
		return nil, err
	}
	ofFirst, err := neededOf(first, ofSecond)
	return slices.Concat(ofFirst, ofSecond), err
}
