package soft

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
)

func (m *mirror) describeEnum(raw sdb.Value) (debugger.Value, error) {
	value := primitive(raw.Fields[0])
	constants, err := m.enums.get(raw.Type)
	if err != nil {
		return value, err
	}
	bits := raw.Fields[0].Bits
	if i := slices.IndexFunc(constants, func(c enumConstant) bool { return c.bits == bits }); i >= 0 {
		value.Value = constants[i].name
		return value, nil
	}
	// Only an enum whose constants are all single bits, or sums of earlier ones, is taken for flags.
	var flags []string
	var all, covered int64
	for _, c := range constants {
		if single := c.bits&(c.bits-1) == 0; !single && c.bits&^all != 0 {
			return value, nil
		} else if single && c.bits&bits&^covered != 0 {
			flags, covered = append(flags, c.name), covered|c.bits
		}
		all |= c.bits
	}
	if covered == bits && len(flags) > 0 {
		value.Value = fmt.Sprintf("%s (%s)", value.Value, strings.Join(flags, " | "))
	}
	return value, nil
}

type enumConstant struct {
	name string
	bits int64
}

func (m *mirror) readEnum(enum sdb.TypeID) ([]enumConstant, error) {
	fields, err := m.fields.get(enum)
	var constants []enumConstant
	for _, field := range fields {
		if field.Flags&cil.FieldLiteral == 0 {
			continue
		}
		raw, err := m.conn.Constant(enum, field.ID)
		if err != nil {
			return nil, err
		}
		if len(raw.Fields) == 1 {
			constants = append(constants, enumConstant{field.Name, raw.Fields[0].Bits})
		}
	}
	return constants, err
}
