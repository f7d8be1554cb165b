package dump

import (
	"context"

	"corewalk/internal/model"
	"corewalk/internal/source"
)

// Target implements source.Source.
func (s *Source) Target() model.Target { return model.Target{Kind: model.TargetHPROF} }

// Snapshot implements source.Source.
func (s *Source) Snapshot(context.Context, source.Request) (*model.Snapshot, error) {
	return nil, lacks("threads")
}

// Watch implements source.Source.
func (s *Source) Watch(context.Context, *model.Snapshot, []model.WatchSet) error { return nil }

// Frame implements source.Source.
func (s *Source) Frame(context.Context, string, int) (*model.FrameDetail, []model.Gap, error) {
	return nil, nil, lacks("the memory of stacks")
}

// Pack implements source.Source.
func (s *Source) Pack(context.Context, bool, source.Ask) (*source.Pack, []model.Gap, error) {
	return nil, nil, lacks("the memory that a pack is made of")
}
