export interface Document {
  title: string;
  text: string;
}

const DOCUMENTS: Document[] = [
  { title: "Refunds", text: "A refund reaches your card within five working days." },
  { title: "Gift cards", text: "Money on a gift card does not expire." },
  { title: "Shipping", text: "Parcels leave our warehouse within two working days." },
];

/** Stands for a vector search: gives the documents that share a long word with the query. */
export async function search(query: string): Promise<Document[]> {
  const words = query.toLowerCase().match(/\w{5,}/g) ?? [];
  return DOCUMENTS.filter(({ text }) => words.some((word) => text.toLowerCase().includes(word)));
}
