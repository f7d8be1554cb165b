package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"corewalk/internal/model"
)

// keySearch looks for a key or an element by plain equality, since the collection's own comparer would have to be run.
type keySearch struct {
	wanted *operand
	// text is that of wanted, if it is one.
	text []uint16
	// compared and skipped say whether any key could be compared with it, and any not.
	compared, skipped bool
	// near is a key that differs only in letter case.
	near string
}

func newKeySearch(wanted *operand) *keySearch {
	text, _, _, _ := wanted.units(math.MaxInt) // a comparison tells of a failure
	return &keySearch{wanted: wanted, text: text}
}

func (s *keySearch) is(key *operand) (bool, error) {
	if key.Err != nil || key.isNull() || s.wanted.isNull() {
		return key.Err == nil && key.isNull() == s.wanted.isNull(), key.Err
	}
	same, err := sameValue(key, s.wanted)
	if errors.Is(err, errIncomparable) || same && key.isChar() != s.wanted.isChar() {
		s.skipped = true
		return false, nil
	}
	if s.compared = true; !same && s.text != nil {
		if units, length, _, _ := key.units(len(s.text)); length == len(s.text) && strings.EqualFold(decode(units), decode(s.text)) {
			s.near = decode(units)
		}
	}
	return same, err
}

// doubt says why finding nothing does not show that the collection lacks the key.
func (s *keySearch) doubt() error {
	switch {
	case s.skipped && !s.compared:
		return subscriptError{errors.New("it can't be compared with the keys or elements")}
	case s.near != "":
		return absentError{fmt.Errorf("only %q is there, and whether letter case counts is up to the program", s.near)}
	default:
		return nil
	}
}

func (o *operand) isChar() bool {
	value, isPrimitive := o.primitive()
	return isPrimitive && value.Kind == model.KindChar || o.other != nil && o.other.char != ""
}
