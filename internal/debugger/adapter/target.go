package adapter

import "errors"

func (s *server) openTarget(attachArguments) error {
	return errors.New(`"target" is not supported yet`)
}

func (s *server) tellOfTarget() { s.tellOfStop() }
