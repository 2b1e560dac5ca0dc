// The questions that the host sends, and the answers that it gets back.

/** Package prompt's Question, which explains the fields. Its text is safe for a terminal. */
export interface Question {
	title: string;
	notice?: string;
	detail?: string;
	options?: Option[];
	selected?: string;
	text?: string;
	multiline?: boolean;
	typed?: string;
	permission?: boolean;
	expected?: boolean;
	back?: boolean;
	menu?: boolean;
}

export interface Option {
	value: string;
	label: string;
	followUp?: string;
	group?: string;
	note?: string;
	unlisted?: boolean;
}

export interface Answer {
	value?: string;
	text?: string;
	back?: boolean;
	/** That of the chosen option, which may share its value with another. */
	followUp?: string;
}
