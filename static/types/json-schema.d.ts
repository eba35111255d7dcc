export function validate(input: unknown, schema: object): { errors: { instanceLocation: string; error: string }[] };
