package doctor

func (e *examination) checkSettings() {}
