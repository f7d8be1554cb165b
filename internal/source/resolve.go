package source

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/lang"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Resolve returns a place for each address that a location has. Only its Address and Expression are set, unless it is a
// value that has no address. A name is first that of the symbols, if there are any, and then an expression. A location
// that has no place is a gap, unless there is nothing else to answer. The values may be nil.
func Resolve(locations []Location, symbols map[string][]mem.Addr, values *lang.Expander, view model.View) (places []model.Place, gaps []model.Gap, _ error) {
	scope := &expr.Recorded{Classes: expr.NewClasses(values)}
	for _, location := range locations {
		starts := symbols[location.Name]
		if location.Name == "" && location.Expression == "" {
			starts = []mem.Addr{0}
		}
		for _, start := range starts {
			places = append(places, model.Place{Address: start + location.Offset})
		}
		if len(starts) > 0 {
			continue
		}
		found, err := evaluate(location.Expression, scope, view)
		if err != nil && location.Name != "" {
			err = unknownName(err, symbols != nil, values != nil)
		}
		if places = append(places, found...); err != nil {
			gaps = append(gaps, model.Gap{What: fmt.Sprintf("%.80q", cmp.Or(location.Expression, location.Name)), Why: err})
		}
	}
	if len(places) == 0 && len(gaps) > 0 {
		return nil, nil, fmt.Errorf("%s: %w", gaps[0].What, gaps[0].Why)
	}
	for i, gap := range gaps {
		if _, hasFix := model.FixOf(gap.Why); !hasFix {
			gaps[i].Why = model.WithFix(gap.Why, "check the names, or ask for less of the path to see what is there")
		}
	}
	return places, gaps, nil
}

var errSyntax = errors.New("it is no address, name or expression")

// unknownName adds to the failure of an expression what else its text could have been.
func unknownName(err error, hasSymbols, hasClasses bool) error {
	unknown, isUnknown := errors.AsType[expr.UnknownNameError](err)
	if hasClasses && !isUnknown && !errors.Is(err, errSyntax) {
		return err
	}
	why, fix := "it is no hexadecimal address, library or native symbol", model.Fix("`corewalk modules` shows which libraries have symbols")
	if !hasSymbols {
		why, fix = "it is no hexadecimal address, a heap dump has no native symbols", "`corewalk class` finds classes by a part of their names"
	}
	if isUnknown {
		why += ", and " + unknown.Error()
	}
	if strings.HasSuffix(why, "?") { // the nearest name is the fix
		return errors.New(why)
	}
	return model.Because(why, fix)
}

func evaluate(text string, scope *expr.Recorded, view model.View) (places []model.Place, _ error) {
	if scope.Values() == nil {
		return nil, model.Unsupported("an expression needs the objects of a managed runtime", "use a core, a heap dump or a running process of one")
	}
	var readings []expr.Reading
	if class, found := scope.Global(text); found && class.Classes != nil { // its name need not be one that an expression can hold
		readings = []expr.Reading{{Value: class}}
	} else if expression, err := expr.Parse(text); err != nil {
		return nil, fmt.Errorf("%w: %w", errSyntax, err)
	} else if readings, err = scope.Readings(expression); err != nil {
		return nil, err
	}
	for _, reading := range readings {
		for _, class := range reading.Classes {
			place := model.Place{Address: class.Address, Expression: text}
			if len(reading.Classes) > 1 {
				place.In = scope.Describe(class)
			}
			places = append(places, place)
		}
		if reading.Classes != nil {
			continue
		}
		place := model.Place{Expression: text, In: reading.In}
		if line := reading.Shown(); line.Err == nil && line.Address != 0 {
			place.Address = line.Address
		} else if line.Err != nil && len(readings) == 1 {
			return nil, fmt.Errorf("it can't be read: %w", line.Err)
		} else {
			place.Kind, place.Summary, place.Object = model.PlaceValue, "a value that has no address", new(reading.Show(view))
		}
		places = append(places, place)
	}
	return places, nil
}

// Answer returns what was found at the address of a place that Resolve gave.
func Answer(asked, found model.Place) model.Place {
	if asked.Kind == model.PlaceValue {
		return asked
	}
	found.Address, found.Expression, found.In = asked.Address, asked.Expression, asked.In
	return found
}
