"""What each exporter calls its columns. A name with dots is a path through JSON, as OpenAlex's CSV spells it."""

from jaxcite.data.tables.source import Format
from jaxcite.data.tables.table_file import TableFile

OPENALEX = Format(
    "OpenAlex",
    signature=("id", "publication_year"),
    id=("id",),
    title=("title", "display_name"),
    text=("abstract",),
    year=("publication_year",),
    references=("referenced_works",),
    labels=tuple(f"primary_topic{level}.display_name" for level in (".field", ".subfield", ".domain", "")),
)
SEMANTIC_SCHOLAR = Format(
    "Semantic Scholar",
    signature=("paperId", "externalIds.DOI"),
    id=("paperId",),
    doi=("externalIds.DOI",),
    title=("title",),
    text=("abstract",),
    year=("year",),
    references=("references",),
    cited_by=("citations",),
    labels=("fieldsOfStudy", "s2FieldsOfStudy.category"),
)
SCOPUS = Format(
    "Scopus",
    signature=("EID", "Title"),
    id=("EID",),
    title=("Title",),
    text=("Abstract", "Author Keywords", "Index Keywords"),
    year=("Year",),
    references=("References",),
    labels=("Source title", "Document Type"),
    lists_authors_apart=True,
)
WEB_OF_SCIENCE = Format(
    "Web of Science",
    signature=("UT", "TI"),
    id=("UT",),
    doi=("DI",),
    title=("TI",),
    text=("AB", "DE", "ID"),  # ID is Keywords Plus.
    year=("PY",),
    references=("CR",),
    labels=("SC", "WC", "SO"),
)
WEB_OF_SCIENCE_SHEET = Format(
    "Web of Science",
    signature=("UT (Unique WOS ID)", "Article Title"),
    id=("UT (Unique WOS ID)",),
    title=("Article Title",),
    text=("Abstract", "Author Keywords", "Keywords Plus"),
    year=("Publication Year",),
    references=("Cited References",),
    labels=("Research Areas", "WoS Categories", "Source Title"),
)
LENS = Format(
    "Lens",
    signature=("Lens ID", "Title"),
    id=("Lens ID",),
    title=("Title",),
    text=("Abstract", "Keywords"),
    year=("Publication Year",),
    references=("References",),
    labels=("Fields of Study", "Source Title", "Publication Type"),
)
FORMATS = (SCOPUS, WEB_OF_SCIENCE, WEB_OF_SCIENCE_SHEET, LENS, OPENALEX, SEMANTIC_SCHOLAR)
OPENALEX_ID = r"(^|/)W\d+$"


def format_of(table: TableFile) -> Format | None:
    """OpenAlex's two names are too plain to go by alone: its ids must look like its own too."""
    found = next((each for each in FORMATS if each.fits(table)), None)
    if found is OPENALEX and not table.text(str(table.find(["id"]))).str.contains(OPENALEX_ID).any():
        return None
    return found
